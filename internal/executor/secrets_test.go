package executor

import (
	"slices"
	"strings"
	"testing"
)

func TestSecretsAreMaskedHoweverALogIsCut(t *testing.T) {
	env, found := takeSecrets([]string{"A=hunter22", "DAGJOB_SECRET_A=hunter22\n", "DAGJOB_SECRET_B=hunter22-and-hunt", "DAGJOB_SECRET_C=true"})
	if !slices.Equal(env, []string{"A=hunter22"}) {
		t.Errorf("commands would get %q", env)
	}
	const log = "+ curl -u hunter22 true hunter22-and-hunt, hunhunter22hunter22 hunt"
	const want = "+ curl -u (masked) true (masked), hun(masked)(masked) hunt"
	for size := 1; size <= len(log); size++ {
		var got strings.Builder
		var masked, held string
		for piece := range slices.Chunk([]byte(log), size) {
			masked, held = found.maskStream(held + string(piece))
			got.WriteString(masked)
		}
		if got.WriteString(found.mask(held)); got.String() != want {
			t.Fatalf("in pieces of %d: got %q, want %q", size, got.String(), want)
		}
	}
}
