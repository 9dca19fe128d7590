// Package pages renders the UI's HTML pages.
package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/runstate"
	"dagjob.dev/dagjob/internal/terminal"
	"dagjob.dev/dagjob/internal/ui/view"
	"dagjob.dev/dagjob/internal/ui/web"
	"dagjob.dev/dagjob/internal/version"
)

var (
	//go:embed templates static
	files embed.FS
	//go:embed static/app.css
	styleSheet string
)

// templates is parsed on first use, as most runs of the command line show no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"bytes":    blankZero(runstate.FormatBytes),
		"count":    formatCount,
		"duration": blankZero(runstate.FormatDuration),
		"class":    class,
		"lower":    strings.ToLower,
		"status":   func(phase string) runstate.Status { return runstate.Status(phase) },
		"stamp":    func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"clock":    func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
		"add":      func(a, b int) int { return a + b },
		"plain":    terminal.Plain,
		"clip":     func(limit int, text string) string { return shorten(limit, terminal.Plain(text)) },
		"abridge":  abridge,
		"kind":     view.OutputKind,
	}).ParseFS(files, "templates/*.html"))
})

// blankZero wraps format to show a dash for zero, so that a table's other figures stand out.
func blankZero[T ~int64](format func(T) string) func(T) string {
	return func(n T) string {
		if n == 0 {
			return "–"
		}
		return format(n)
	}
}

// class is the style sheet's name for a status.
func class(s runstate.Status) string { return strings.ToLower(string(s)) }

func formatCount(n int) string { return humanize.Comma(int64(n)) }

// abridge shortens a name to limit characters for a picture, since SVG cannot cut text itself. It keeps the
// name's end, which often sets it apart from others.
func abridge(limit int, name string) string {
	if runes := []rune(name); len(runes) > limit {
		return shorten(limit-limit/3, name) + string(runes[len(runes)-limit/3:])
	}
	return name
}

// shorten cuts off the end of a text that has more than limit characters.
func shorten(limit int, text string) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// frame holds the data of the header and tabs that surround every page.
type frame struct {
	// Root, Run and API are URLs relative to the page.
	Root, Run, API string
	Title, Tab     string
	// Live makes the page refresh itself.
	Live    bool
	Viewer  string
	SignOut bool
	Version string

	// The fields below are set only on the pages of one DAGJob.
	Listing *listener.Listing
	State   *runstate.State
	CanKill bool
	// CanReadLogs also decides whether a task's message is shown, because the message ends with the task's
	// stderr.
	CanReadLogs bool
}

// Tabs names the tabs of a DAGJob's pages.
func (*frame) Tabs() []string {
	return []string{"Jobs", "Stages", "Storage", "Environment", "Executors"}
}

func newFrame(r *web.Request, title string) *frame {
	f := &frame{Root: "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1), Title: title, Version: version.Version}
	if r.Viewer != nil {
		f.Viewer = r.Viewer.Name()
		_, noCookie := r.Cookie(web.TokenCookie)
		f.SignOut = noCookie == nil && f.Viewer != ""
	}
	return f
}

func newRunFrame(r *web.Request, tab string) *frame {
	f := newFrame(r, tab)
	f.Tab, f.Listing, f.State = tab, &r.Listing, r.Run.State()
	f.Run, f.API = f.Root+"runs/"+r.Listing.UID, f.Root+"api/v1/applications/"+r.Listing.UID
	f.Live = r.Listing.End.IsZero() || r.Run.Live() && f.State.Application.End.IsZero()
	f.CanKill = r.Run.Controls().KillStage != nil && r.Require(web.NeedKill) == nil
	f.CanReadLogs = r.Require(web.NeedLogs) == nil
	return f
}

// render executes the template into a buffer first, so that an error sends no partial page.
func render[T any](r *web.Request, status int, name string, page T) error {
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name+".html", page); err != nil {
		return err
	}
	r.Writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.Writer.WriteHeader(status)
	_, err := r.Writer.Write(body.Bytes())
	return err
}

// Problem shows an error page. The page has its style inline, because a viewer who was refused the page may
// be refused the style sheet too.
func Problem(r *web.Request, p *web.Problem) {
	digest := sha256.Sum256([]byte(styleSheet))
	r.Writer.Header().Set("Content-Security-Policy", web.ContentPolicy+" 'sha256-"+base64.StdEncoding.EncodeToString(digest[:])+"'")
	page := struct {
		*frame
		Style      template.CSS
		Text, Next string
		SignIn     bool
	}{frame: newFrame(r, http.StatusText(p.Status)), Style: template.CSS(styleSheet), Text: p.Text, Next: r.PostForm.Get("next")}
	page.SignIn = p.Status == http.StatusUnauthorized
	if r.Method == http.MethodGet {
		page.Next = strings.TrimPrefix(r.URL.RequestURI(), "/")
	}
	if err := render(r, p.Status, "problem", page); err != nil {
		r.Log.Error(err, "Could not show an error page")
	}
}

// StaticFile serves the style sheet or the script.
func StaticFile(r *web.Request) error {
	// These files may be cached, because pages put the release's version in their URLs.
	r.Writer.Header().Set("Cache-Control", "private, max-age=600")
	http.ServeFileFS(r.Writer, r.Request, files, "static/"+r.PathValue("file"))
	return nil
}
