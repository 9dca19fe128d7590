package transform

import (
	"bytes"
	"slices"
	"strings"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

const (
	// hotSamples finds a key that has a twentieth of the records, which is less than any skew that matters.
	hotSamples = 512
	// hotEvidence is the fewest samples of one key from which its count is worth estimating.
	hotEvidence = 4
	// hotKeyBytes is how much of a key is reported.
	hotKeyBytes = 64
	// golden is 2^64 over the golden ratio. Its multiples spread evenly, and in step with no period.
	golden = 0x9e3779b97f4a7c15
)

// hotKeys finds the commonest key from a sample that halves its rate each time that it fills.
type hotKeys struct {
	samples  []keySample
	halvings int
	texts    [][]byte
	name     []byte
}

type keySample struct {
	position int64
	hash     uint64
	length   int
	name     [hotKeyBytes]byte
}

func (h *hotKeys) wants(position int64) bool {
	return uint64(position)*golden>>1>>(63-h.halvings) == 0
}

func (h *hotKeys) add(position int64, codec *keyCodec, key []byte) {
	sample := keySample{position: position}
	h.texts, h.name = codec.decodeKey(h.texts[:0], key), h.name[:0]
	for _, text := range h.texts {
		sample.hash = sample.hash*golden + keyed.Hash(text)
		if text == nil {
			text = []byte("null")
		}
		h.name = append(append(h.name, text[:min(len(text), hotKeyBytes)]...), ", "...)
	}
	sample.length = copy(sample.name[:], bytes.TrimSuffix(h.name, []byte(", ")))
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
