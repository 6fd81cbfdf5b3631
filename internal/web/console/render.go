package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/govern/timeline"
	"github.com/tonetify/govern/internal/platform/version"
)

var (
	//go:embed templates/*.html style.css icon.svg
	files embed.FS

	// templates are parsed on first use, so that the CLI and the worker do not pay for them. There is
	// one set for those who may change things and one for those who may not, so that any part can ask which.
	templates = map[bool]func() *template.Template{true: parseOnce(true), false: parseOnce(false)}
)

func parseOnce(mayChange bool) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{
			"clip": strictjson.Clip, "displayURL": govern.DisplayURL, "now": time.Now,
			"ago": ago, "age": age, "span": span, "seconds": seconds, "stamp": stamp, "count": count[int], "count64": count[int64],
			"tone": tone, "meaning": timeline.Meaning, "excerpt": excerptOf, "prose": prose, "choose": choose,
			"mayChange": func() bool { return mayChange },
		}).ParseFS(files, "templates/*.html"))
	})
}

type section struct {
	Name, Path string
	needs      govern.Right
}

var sections = []section{
	{"Overview", Path, govern.ReadHosts},
	{"Proposals", Path + "/proposals", govern.ReadProposals},
	{"Discrepancies", Path + "/discrepancies", govern.ReadProposals},
	{"Profiles", Path + "/profiles", govern.ReadHosts},
	{"Grants", Path + "/grants", govern.ReadGrants},
	{"Tool calls", Path + "/tool-calls", govern.ReadToolCalls},
	{"Keys", keysPath, govern.ManageKeys},
	{"Audit log", Path + "/audit", govern.ReadAuditLog},
}

// frame is what surrounds every page.
type frame struct {
	Title, Notice, Version string
	Key                    govern.Key
	Sections               []section
	Current                section
}

func (v *visit) show(page, title string, data any) error {
	return v.render(http.StatusOK, page, title, data)
}

// render writes nothing unless the whole page could be made.
func (v *visit) render(status int, page, title string, data any) error {
	around := frame{Title: title, Notice: v.takeNotice(), Version: version.Version, Key: v.key}
	for _, s := range sections {
		if v.may(s.needs) {
			around.Sections = append(around.Sections, s)
		}
		if strings.HasPrefix(v.r.URL.Path, s.Path) {
			around.Current = s
		}
	}
	var html strings.Builder
	for _, part := range []struct {
		name string
		data any
	}{{"top", around}, {page + ".html", data}, {"bottom", around}} {
		if err := templates[v.may(govern.RepairProposals)]().ExecuteTemplate(&html, part.name, part.data); err != nil {
			return fmt.Errorf("render %s: %w", page, err)
		}
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	v.write(reveal(html.String())) // over the whole page, so that no template can forget it
	return nil
}

// asset serves an embedded file, which a browser may keep for as long as it is unchanged.
func asset(name string) http.HandlerFunc {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
