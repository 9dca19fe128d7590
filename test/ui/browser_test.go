//go:build integration

package ui_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/ui"
	"dagjob.dev/dagjob/internal/ui/web"
)

// browser is a headless Chromium that says yes to every dialog. It fails the test on a script's
// exception, a breach of the content policy, or a request that leaves the site.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, site string) *browser {
	program, err := exec.LookPath("chromium")
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &browser{T: t, ctx: ctx}

	var mu sync.Mutex
	var complaints []string
	t.Cleanup(func() {
		stop()
		stopAllocator()
		mu.Lock()
		defer mu.Unlock()
		if complaints != nil {
			t.Errorf("the browser complained:\n%s", strings.Join(complaints, "\n"))
		}
	})
	b.do(chromedp.EmulateViewport(1280, 500))
	must(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *page.EventJavascriptDialogOpening:
			go func() {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}()
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, fmt.Sprintf("%+v", e.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				complaints = append(complaints, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if url := e.Request.URL; !strings.HasPrefix(url, site+"/") && !strings.HasPrefix(url, "data:") {
				complaints = append(complaints, "a request for "+url)
			}
		}
	}))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b.T, chromedp.Do(b.ctx, steps...))
}

// holds waits until a script's value, as text, matches pattern.
func (b *browser) holds(script, pattern string) {
	b.Helper()
	eventually(b.T, func() error {
		value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
		if err == nil && !regexp.MustCompile("(?s)"+pattern).MatchString(value) {
			err = fmt.Errorf("%s is %q, want %q", script, value, pattern)
		}
		return err
	})
}

func (b *browser) shows(selector, pattern string) {
	b.Helper()
	b.holds(fmt.Sprintf("document.querySelector(%q)?.textContent", selector), pattern)
}

func (b *browser) focus(selector string) {
	b.Helper()
	b.holds(fmt.Sprintf(`(e => (e?.focus(), document.readyState === "complete" && document.activeElement === e))(document.querySelector(%q))`, selector), "true")
}

// press works a link or a button with the keyboard.
func (b *browser) press(selector string) {
	b.Helper()
	b.focus(selector)
	b.do(chromedp.KeyEvent(kb.Enter))
}

func (b *browser) tab(name string) {
	b.Helper()
	b.press(fmt.Sprintf(`header nav a[href$="/%s"]`, strings.ToLower(name)))
	b.holds("document.title", "^"+name)
}

func TestABrowserFollowsALiveRun(t *testing.T) {
	r := startRun(t, "live.yaml", "--executors", "2", "--slots", "2")
	b := newBrowser(t, r.site)
	b.do(chromedp.Navigate(r.site + "/"))
	b.shows("#job-0", "total.*Running")
	b.shows("#box-0", "running.*numbers.*prepare.*0 / 4.*cached")

	// The page changes under a reader who has scrolled and put the focus somewhere.
	b.focus("#box-1")
	b.holds(`(scrollTo(0, 90), window.kept = document.activeElement, scrollY)`, "^90$")
	r.open("prepare")
	b.shows("#box-0", "succeeded.*4 / 4")
	b.holds(`[scrollY, document.activeElement === window.kept, window.kept.id]`, "^90,true,box-1$")

	b.shows("#job-1", "check.*Failed")
	b.press("#failures a.log")
	b.shows("#log", `row <b>7</b> is wrong`)
	b.holds(`document.querySelector("main b")`, "null")

	b.tab("Storage")
	b.shows("#dataset-0", "prepare.*cached.*4 / 4.*Executor")
	b.tab("Environment")
	b.shows("#params", `API_TOKEN\(masked\).*DAYmonday`)
	b.holds(`document.body.textContent.includes("hunter2")`, "false")
	b.tab("Executors")
	b.shows("#executors", "default.*Active.*default.*Active")

	b.tab("Stages")
	b.shows("#failed-stages", "check")
	b.press("#active-stages #stage-1 a")
	b.shows("#tasks tbody", "Running")
	b.press(`#tasks th a[href*="partition"]`)
	b.shows(`#tasks th[aria-sort]`, "Partition")
	b.press("button.kill")
	b.shows("h1 + .badge", "Killed|Failed")
	b.tab("Jobs")
	b.shows("#job-0", "total.*Killed")
	b.shows("#phase", "Failed|Cancelled")

	const background = "getComputedStyle(document.body).backgroundColor"
	b.holds(background, `rgb\(245, 246, 248\)`)
	b.press("#theme")
	b.tab("Stages")
	b.holds(background, `rgb\(15, 18, 22\)`)
}

// oneToken accepts the token "good", with every right.
type oneToken struct{}

func (o oneToken) Authenticate(_ context.Context, token string) (web.Viewer, error) {
	if token != "good" {
		return nil, web.ErrUnauthenticated
	}
	return o, nil
}
func (oneToken) Name() string                                                { return "viewer" }
func (oneToken) Can(context.Context, web.Need, string, string) (bool, error) { return true, nil }

func TestABrowserSignsInAndOutUnderABasePath(t *testing.T) {
	registry := listener.NewRegistry()
	registry.Put(listenertest.Sample().Run())
	server := httptest.NewServer(ui.NewHandler(ui.Options{Source: registry, Authorizer: oneToken{}, BasePath: "/tools/dagjob"}))
	t.Cleanup(server.Close)
	b := newBrowser(t, server.URL)
	b.do(chromedp.Navigate(server.URL + "/tools/dagjob/runs/uid-1/stages"))
	b.focus("#token")
	b.do(chromedp.KeyEvent("bad" + kb.Enter))
	b.shows("main", "does not accept this token")
	b.focus("#token")
	b.do(chromedp.KeyEvent("good" + kb.Enter))
	b.shows("#completed-stages", "lines → grouped")
	b.holds("document.cookie", "^$")
	b.press(".brand")
	b.shows("#list", "report.*team.*Succeeded")
	b.press("header form button")
	b.shows("h1", "Sign in")
}
