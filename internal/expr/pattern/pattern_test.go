package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func agree(t *testing.T, written string, texts ...string) {
	t.Helper()
	standard, err := regexp.Compile(written)
	p, ours := Compile(written)
	if (err == nil) != (ours == nil) {
		t.Fatalf("%q: got %v, want %v", written, ours, err)
	}
	for i := 0; err == nil && i < len(texts); i++ {
		text := []byte(texts[i])
		if got := p.Match(text); got != standard.Match(text) {
			t.Fatalf("%q on %q: Match is %t", written, text, got)
		}
		for _, most := range []int{1, -1} {
			if got, want := p.Find(text, most), slices.Concat(standard.FindAllSubmatchIndex(text, most)...); !slices.Equal(got, want) {
				t.Fatalf("%q on %q: got %v, want %v", written, text, got, want)
			}
		}
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	atoms := strings.Fields(`a b ab k é . [ab] [^a] \w \s \d ^ $ \b \B (?i:K) (?m:^) (?m:$) (?s:.) () \x{fffd}`)
	forms := strings.Fields(`%% %% %% %|% (%) (%) %* %+ %+ %? %*? %+? %{2} %{1,3}`)
	if depth == 0 {
		return atoms[r.IntN(len(atoms))]
	}
	form := forms[r.IntN(len(forms))]
	for strings.Contains(form, "%") {
		form = strings.Replace(form, "%", "(?:"+randomPattern(r, r.IntN(depth))+")", 1)
	}
	return form
}

func TestRandomPatternsAgreeWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	letters := []string{"a", "a", "b", "k", "\u212a", "é", " ", "\n", "1", "\xff", "\xc3"}
	for range 4000 {
		texts := make([]string, 8)
		for i := range texts {
			for range r.IntN(10) {
				texts[i] += letters[r.IntN(len(letters))]
			}
		}
		agree(t, randomPattern(r, 5), texts...)
	}
}

func TestHardPatternsFinish(t *testing.T) {
	long := strings.Repeat("a", 2*maxChoices)
	agree(t, `(a*)*b`, long[:100], long[:100]+"b")
	agree(t, `(a|aa)+$`, long[:100]+"b", long)
	agree(t, `a{600}`, long[:599], long[:600])
}

func FuzzPattern(f *testing.F) {
	f.Add(`(\w+)@(\w+)\.com`, "to bo@site.com")
	f.Fuzz(func(t *testing.T, written, text string) { agree(t, written, text) })
}

func BenchmarkFind(b *testing.B) {
	text := []byte("carefully final deposits detect slyly against 12 the regular bo@site.com")
	for _, written := range []string{`(\w+)@(\w+)\.com`, `[0-9]+`, `^(\w+) (\w+)`, `(quick|sly)ly .* regular`} {
		p, _ := Compile(written)
		b.Run(written, func(b *testing.B) {
			for b.Loop() {
				p.Find(text, 1)
			}
		})
		b.Run(written+" by regexp", func(b *testing.B) {
			for b.Loop() {
				p.standard.FindSubmatchIndex(text)
			}
		})
	}
}
