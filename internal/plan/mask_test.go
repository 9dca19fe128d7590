package plan

import "testing"

func TestPasswordsWithinValuesAreMasked(t *testing.T) {
	for value, want := range map[string]string{
		"host=db password=hunter2 user=me":     "host=db password=(masked) user=me",
		"Server=db;Pwd=hunter2;":               "Server=db;Pwd=(masked);",
		"https://h/p?access_token=abc&page=2":  "https://h/p?access_token=(masked)&page=2",
		"postgres://me:hunter2@db/x?design=42": "postgres://me:(masked)@db/x?design=42",
	} {
		if got := mask("URL", value); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
