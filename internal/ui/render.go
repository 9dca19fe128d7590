package ui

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
		"kind":     outputKind,
	}).ParseFS(files, "templates/*.html"))
})

// blankZero makes a table's zeros recede, so that its figures stand out.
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

// abridge keeps the end of a name too, which is often what sets it apart. SVG cannot cut text itself.
func abridge(limit int, name string) string {
	if runes := []rune(name); len(runes) > limit {
		return shorten(limit-limit/3, name) + string(runes[len(runes)-limit/3:])
	}
	return name
}

// shorten cuts text to so many characters.
func shorten(limit int, text string) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// frame is what surrounds every page.
type frame struct {
	// Root, Run and API are relative to the page.
	Root, Run, API string
	Title, Tab     string
	// Live makes the page refresh itself.
	Live    bool
	Viewer  string
	SignOut bool
	Version string

	// The rest is set on the pages of one DAGJob.
	Listing *listener.Listing
	State   *runstate.State
	CanKill bool
	// CanReadLogs also guards a task's message, which ends with its stderr.
	CanReadLogs bool
}

// Tabs names the five.
func (*frame) Tabs() []string {
	return []string{"Jobs", "Stages", "Storage", "Environment", "Executors"}
}

func (r *request) frame(title string) *frame {
	f := &frame{Root: "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1), Title: title, Version: version.Version}
	if r.viewer != nil {
		f.Viewer = r.viewer.Name()
		_, noCookie := r.Cookie(tokenCookie)
		f.SignOut = noCookie == nil && f.Viewer != ""
	}
	return f
}

func (r *request) runFrame(tab string) *frame {
	f := r.frame(tab)
	f.Tab, f.Listing, f.State = tab, &r.listing, r.run.State()
	f.Run, f.API = f.Root+"runs/"+r.listing.UID, f.Root+"api/v1/applications/"+r.listing.UID
	f.Live = r.listing.End.IsZero() || r.run.Live() && f.State.Application.End.IsZero()
	f.CanKill = r.run.Controls().KillStage != nil && r.require(NeedKill) == nil
	f.CanReadLogs = r.require(NeedLogs) == nil
	return f
}

// render writes nothing unless the whole page is good.
func render[T any](r *request, status int, name string, page T) error {
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name+".html", page); err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(status)
	_, err := r.w.Write(body.Bytes())
	return err
}

// problemPage carries its own style, since whoever sees it may be refused the style sheet too.
func (r *request) problemPage(p *problem) {
	digest := sha256.Sum256([]byte(styleSheet))
	r.w.Header().Set("Content-Security-Policy", contentPolicy+" 'sha256-"+base64.StdEncoding.EncodeToString(digest[:])+"'")
	page := struct {
		*frame
		Style      template.CSS
		Text, Next string
		SignIn     bool
	}{frame: r.frame(http.StatusText(p.status)), Style: template.CSS(styleSheet), Text: p.text, Next: r.PostForm.Get("next")}
	page.SignIn = p.status == http.StatusUnauthorized
	if r.Method == http.MethodGet {
		page.Next = strings.TrimPrefix(r.URL.RequestURI(), "/")
	}
	if err := render(r, p.status, "problem", page); err != nil {
		r.handler.Log.Error(err, "Could not show an error page")
	}
}

func staticFile(r *request) error {
	// Pages name the release in these files' URLs.
	r.w.Header().Set("Cache-Control", "private, max-age=600")
	http.ServeFileFS(r.w, r.Request, files, "static/"+r.PathValue("file"))
	return nil
}
