package hostcall

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func compressed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func replyOf(t *testing.T, header, body string) Reply {
	return post(t, newClient(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		name, value, _ := strings.Cut(header, ": ")
		w.Header().Set(name, value)
		_, _ = io.WriteString(w, body)
	}))
}

func TestReplyIsReadHoweverItIsEncoded(t *testing.T) {
	t.Parallel()
	const text = `{"host_ref":"café","seen":"the-key-of-the-host"}`
	bare := func(w io.Writer) *flate.Writer { f, _ := flate.NewWriter(w, flate.BestSpeed); return f }
	marked, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	unmarked, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	for _, sent := range [][2]string{
		{"Content-Encoding: gzip", compressed(gzip.NewWriter, text)},
		{"Content-Encoding: identity", compressed(gzip.NewWriter, text)},
		{"Content-Encoding: gzip", text},
		{"Content-Encoding: UTF-8", text},
		{"Content-Encoding: deflate", compressed(zlib.NewWriter, text)},
		{"Content-Encoding: Deflate", compressed(bare, text)},
		{"Content-Type: text/html", "\ufeff" + text},
		{"Content-Type: application/json;charset=ISO-8859-1", strings.Replace(text, "é", "\xe9", 1)},
		{"Content-Type: application/json;charset=ISO-8859-1", text},
		{"Content-Type: application/json", marked},
		{"Content-Type: application/json; charset=utf-16le", unmarked},
	} {
		got, redactor := replyOf(t, sent[0], sent[1]), NewRedactor("the-key-of-the-host")
		if !got.Whole || got.HostRef(redactor) != "café" || redactor.Excerpt(got) != `{"host_ref":"café","seen":"[redacted]"}` {
			t.Errorf("%q gives %+v", sent, got)
		}
	}
	if got := replyOf(t, "Content-Type: application/json; charset=utf-8", "\"\xff\""); string(got.Body) != "\"\xff\"" {
		t.Errorf("broken UTF-8 became %q", got.Body)
	}
}

func TestReplyIsBoundedAfterDecompression(t *testing.T) {
	t.Parallel()
	got := replyOf(t, "Content-Encoding: gzip", compressed(gzip.NewWriter, strings.Repeat("x", 100*replyLimit)))
	if got.Whole || got.Failure != "" || len(got.Body) != replyLimit+1 {
		t.Errorf("got %d bytes and %q, whole: %t", len(got.Body), got.Failure, got.Whole)
	}
}

func TestReplyThatCannotBeDecompressedSaysSo(t *testing.T) {
	t.Parallel()
	for encoding, body := range map[string]string{"br": "\x0b\x00\x80{}\x03", "gzip": compressed(gzip.NewWriter, "{}")[:15]} {
		if got := replyOf(t, "Content-Encoding: "+encoding, body); !got.OK() || got.Whole || !strings.Contains(NewRedactor().Excerpt(got), "compression") {
			t.Errorf("%s gives %+v", encoding, got)
		}
	}
}
