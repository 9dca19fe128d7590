package transform

import (
	"slices"
	"strings"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/transform/key"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

const (
	// hotSamples finds a key that has a twentieth of the records, which is less than any skew that matters.
	hotSamples = 512
	// hotEvidence is the fewest samples of one key from which its count is worth estimating.
	hotEvidence = 4
	// hotKeyBytes is how much of a key is reported.
	hotKeyBytes = 64
)

// hotKeys finds the commonest key from a sample that halves its rate each time that it fills.
type hotKeys struct {
	// fields is the length of the key, or 0 for a step that no one key can slow.
	fields   int
	samples  []keySample
	halvings int
	name     []byte
}

type keySample struct {
	position int64
	hash     uint64
	length   int
	name     [hotKeyBytes]byte
}

func (h *hotKeys) wants(position int64) bool {
	return uint64(position)*keyed.Golden>>1>>(63-h.halvings) == 0
}

func (h *hotKeys) add(position int64, entryKey []byte) {
	sample := keySample{position: position, hash: keyed.Hash(key.Prefix(entryKey, h.fields))}
	h.name = key.AppendDescription(h.name[:0], entryKey, h.fields)
	sample.length = copy(sample.name[:], h.name)
	if h.samples = append(h.samples, sample); len(h.samples) == hotSamples {
		h.halvings++
		h.samples = slices.DeleteFunc(h.samples, func(s keySample) bool { return !h.wants(s.position) })
	}
}

func (h *hotKeys) report(metrics *events.TaskMetrics) {
	counts := map[uint64]int64{}
	var most int64
	var hottest *keySample
	for i := range h.samples {
		sample := &h.samples[i]
		if counts[sample.hash]++; counts[sample.hash] > most {
			most, hottest = counts[sample.hash], sample
		}
	}
	if records := most << h.halvings; most >= hotEvidence && records > metrics.HotKeyRecords {
		metrics.HotKey, metrics.HotKeyRecords = strings.ToValidUTF8(string(hottest.name[:hottest.length]), "\uFFFD"), records
	}
}
