package client

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

const defaultRetryWindow = time.Minute

// A Client calls Govern's API with one key. It is safe for concurrent use.
type Client struct {
	baseURL     string
	key         string
	http        http.Client
	retryWindow time.Duration
}

// An Option changes one of a [Client]'s defaults.
type Option func(*Client)

// WithHTTPClient sends requests through a copy of hc that follows no
// redirects. Its transport must not repeat requests of its own accord. A
// Timeout under 30 seconds cuts long polls short.
func WithHTTPClient(hc *http.Client) Option {
	return func(c *Client) { c.http = *hc }
}

// WithRetryWindow sets how long after its first failure a request may still be
// repeated. The default is a minute, and zero turns retries off.
func WithRetryWindow(window time.Duration) Option {
	return func(c *Client) { c.retryWindow = window }
}

// New returns a client for the API at baseURL, such as
// "https://govern.example.com". It sends nothing.
func New(baseURL, key string, options ...Option) (*Client, error) {
	u, err := url.Parse(baseURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || strings.ContainsAny(baseURL, "?#") {
		return nil, errors.New("govern: the base URL must be http or https, with no user, query or fragment")
	}
	key, err = cleanKey(key)
	if err != nil {
		return nil, err
	}

	c := &Client{baseURL: strings.TrimRight(baseURL, "/"), key: key, retryWindow: defaultRetryWindow}
	for _, apply := range options {
		apply(c)
	}
	// A redirect would repeat a redemption, or turn a POST into a GET whose 200
	// looks like success.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// cleanKey trims key as Govern does, since one read from a file ends in a newline.
func cleanKey(key string) (string, error) {
	key = strings.TrimSpace(key)
	if key == "" {
		return "", errors.New("govern: the key is empty")
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return "", errors.New("govern: the key holds a control character")
	}
	return key, nil
}
