package strictjson

import "regexp"

// otherFormats are what clients send in place of JSON, known by how each begins.
var otherFormats = []struct {
	start *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`^$`), "the body is empty; send a JSON object"},
	// A pattern reads bytes that are not UTF-8 as U+FFFD.
	{regexp.MustCompile(`^(\x1f\x{FFFD}|x[\x01\x{FFFD}]|\(\x{FFFD}/\x{FFFD})`), "the body is compressed; send it with no Content-Encoding"},
	{regexp.MustCompile(`^(\x{FFFD}\x{FFFD})?(\{\x00|\x00\{)`), "the body is UTF-16; send UTF-8"},
	{regexp.MustCompile(`^(%7[Bb]|[\w%.\[\]-]+=)`), "the body is form-encoded; send it as JSON"},
	{regexp.MustCompile(`(?i)^\s*--\S+\r?\nContent-`), "the body is a multipart form; send it as JSON"},
	{regexp.MustCompile(`^\s*<`), "the body is XML or HTML; send it as JSON"},
	{regexp.MustCompile(`^(\[object |\{\s*('|[:\w]+(=|: )|"\w+" ?=>)|Array\b)`), "the body is an object as its language prints it; encode it as JSON"},
}

// OtherFormat says what a body that is not JSON seems to be, and what to do, or returns "".
func OtherFormat(body []byte) string {
	const enough = 256
	for _, format := range otherFormats {
		if format.start.Match(body[:min(len(body), enough)]) {
			return format.cause
		}
	}
	return ""
}
