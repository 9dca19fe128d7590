package plan

import (
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/v1alpha1"
)

func TestReferencesInCommands(t *testing.T) {
	script := func(text string) v1alpha1.Run { return v1alpha1.Run{Script: text} }
	for _, c := range []struct {
		run v1alpha1.Run
		// advice is empty for a step that is accepted.
		advice string
	}{
		{script(`echo "day=$(DAY)"`), `write "$DAY"`},
		{script(`DAY=$(DAY)`), `write "$DAY"`},
		{script(`grep '$(DAY)'`), "outside single quotes"},
		{script("cat <<'END'\n$(DAY)\nEND"), `write "$DAY"`},
		{script("#!/usr/bin/env bash\n[[ $( DAY ) ]]"), `write "$DAY"`},
		{script(`echo $(DAGJOB_PARTITION)`), `write "$DAGJOB_PARTITION"`},
		{script("#!/usr/bin/env python3\nprint('$(DAY)')"), "read the variable DAY"},
		{v1alpha1.Run{Script: "echo $(OWN)", Env: []v1alpha1.EnvVar{{Name: "OWN"}}}, `write "$OWN"`},
		{v1alpha1.Run{Command: []string{"echo", "--day=$(DAY)"}}, "use script in place of command"},
		{v1alpha1.Run{Script: "true", Env: []v1alpha1.EnvVar{{Name: "OUT", Value: "out/$(DAY)"}}}, "build the value in a script"},

		{script(`echo "$(date) $DAY ${DAY} $((DAY)) $(echo DAY) $(command DAY) \$(DAY)" # $(DAY)`), ""},
		{script(`DAY() { date; }; echo "$(DAY)"`), ""},
		{script(`awk -v DAY="$DAY" '{print $(DAY), $(NF)}'`), ""},
		{v1alpha1.Run{Command: []string{"sh", "-c", "echo $(date) $DAY"}}, ""},
	} {
		_, err := Build(&v1alpha1.DAGJobSpec{Params: map[string]string{"DAY": "1"}, Steps: []v1alpha1.Step{{Name: "a", Run: &c.run}}})
		if (err == nil) != (c.advice == "") || err != nil && (!strings.Contains(err.Error(), c.advice) || strings.Contains(err.Error(), "%!")) {
			t.Errorf("%+v: got %v, want %q", c.run, err, c.advice)
		}
	}
}
