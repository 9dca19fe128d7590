package local_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestInferenceExample(t *testing.T) {
	s := newSandbox(t)
	var want []string
	for _, name := range without(sequence("%02d.pgm", 24), "05.pgm", "13.pgm") {
		// The top right pixel is bright only where the stripes are columns.
		stripes := "rows"
		if s.number(strings.Fields(s.lines("examples/data/images/" + name)[3])[3]) > 128 {
			stripes = "columns"
		}
		want = append(want, fmt.Sprintf(`{"image":%q,"stripes":%q}`, name, stripes))
	}
	r := s.start("local", "examples/inference.yaml").finish(0)
	s.equal("labels", s.lines("out/inference/part-*"), want)
	s.contains(r.stderr.String(), "inputs set aside: 2")
	guide, err := os.ReadFile(root + "/docs/guide-inference.md")
	s.must(err)
	s.contains(string(guide), "```text\n"+r.stdout.String()+"```")
}
