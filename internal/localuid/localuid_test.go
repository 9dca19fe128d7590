package localuid

import (
	"os/exec"
	"testing"

	"github.com/google/uuid"
)

func TestOnlyAnEndedProcessOfThisMachineIsDead(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, uid string
		want      bool
	}{
		{"ended", ofProcess(ended.Process.Pid, pidSpace()), true},
		{"running", New(), false},
		{"another user's", ofProcess(1, pidSpace()), false},
		{"on another machine", ofProcess(ended.Process.Pid, "elsewhere"), false},
		{"on a cluster", uuid.NewString(), false},
		{"no UID", "claim", false},
	} {
		if got := IsDead(c.uid); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}
