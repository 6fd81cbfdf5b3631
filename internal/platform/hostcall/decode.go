package hostcall

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readPast reads one byte past the limit, if there is one, so that the caller can tell that there was more.
func readPast(r io.Reader, limit int) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, int64(limit)+1))
}

// decompress returns as much as it could read, and never compressed bytes, in
// which no secret could be found. Gzip is known by its first bytes, which no text
// starts with, because servers and their proxies often get the header wrong.
func decompress(body []byte, contentEncoding string, limit int) (_ []byte, err error) {
	var plain io.Reader
	switch name := strings.ToLower(contentEncoding); {
	case len(body) == 0:
		return body, nil
	case bytes.HasPrefix(body, []byte("\x1f\x8b")):
		if plain, err = gzip.NewReader(bytes.NewReader(body)); err != nil {
			return nil, err
		}
	case name == "deflate":
		if plain, err = zlib.NewReader(bytes.NewReader(body)); err != nil {
			plain = flate.NewReader(bytes.NewReader(body)) // some servers leave out zlib's wrapper
		}
	case name == "br", name == "zstd", name == "compress":
		return nil, FailureError{Undecodable}
	default:
		return body, nil
	}
	return readPast(plain, limit)
}

// toUTF8 drops a byte order mark, and converts a body that is not UTF-8 from the
// character set that the mark or the header names. With neither, it changes nothing.
func toUTF8(body []byte, contentType string) []byte {
	// A NUL is valid UTF-8, but in a reply it is half of a character of UTF-16.
	if utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 {
		return bytes.TrimPrefix(body, []byte("\ufeff"))
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	charset, err := htmlindex.Get(parameters["charset"])
	if err != nil || charset == unicode.UTF8 { // whose decoder would hide the damage
		charset = encoding.Nop
	}
	converted, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), body)
	if err != nil {
		return body
	}
	return converted
}
