package packed

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func contents(m *Map[uint64]) map[uint64]string {
	all := map[uint64]string{}
	for key, record := range m.All() {
		all[key] = string(record)
	}
	return all
}

func TestMapAndItsSnapshotsAgreeWithABuiltInMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m, snapshot Map[uint64]
	model, then := map[uint64]string{}, map[uint64]string{}
	for step := range 20_000 {
		key := random.Uint64N(2)<<32 | random.Uint64N(200)
		want, present := model[key]
		if got, found := m.Get(key); string(got) != want || found != present || m.Len() != len(model) {
			t.Fatalf("step %d: key %d has %q, want %q; %d records, want %d", step, key, got, want, m.Len(), len(model))
		}
		if random.IntN(2) == 0 {
			model[key] = strings.Repeat(strconv.Itoa(step), random.IntN(50))
			m.Put(key, []byte(model[key]))
		} else {
			delete(model, key)
			m.Delete(key)
		}
		if step%100 == 0 {
			if !maps.Equal(contents(&m), model) || !maps.Equal(contents(&snapshot), then) {
				t.Fatalf("step %d: the map or its snapshot differs from the model", step)
			}
			snapshot, then = m.Snapshot(), maps.Clone(model)
		}
	}
}
