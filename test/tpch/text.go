package tpch

import (
	"strings"
	"sync"
)

// proseBytes is long enough that a compressor finds no comment twice within its window.
const proseBytes = 16 << 20

// grammar gives the choices for each symbol, which is written in capitals. Anything else is a word.
// The common words have a weight that puts "special ... requests", which query 13 looks for, in
// about one order's comment in a hundred.
var grammar = map[string][]string{
	"SENTENCE": choices(3, "THING ACTION|THING ACTION PLACE|THING ACTION THING", "THING PLACE ACTION THING|THING PLACE ACTION PLACE"),
	"THING":    choices(3, "ADJECTIVE NOUN|ADVERB ADJECTIVE NOUN", "NOUN|ADJECTIVE , ADJECTIVE NOUN"),
	"ACTION":   choices(20, "VERB|VERB ADVERB", "AUXILIARY VERB|AUXILIARY VERB ADVERB"),
	"PLACE":    {"PREPOSITION the THING"},
	"STOP":     choices(50, ".", ";|:|?|!|--"),
	"NOUN": choices(30, "accounts|deposits|packages|requests|foxes|ideas|instructions|pinto beans|theodolites",
		"asymptotes|attainments|braids|courts|decoys|dependencies|depths|dinos|dolphins|dugouts|epitaphs|escapades|excuses|forges|"+
			"frays|frets|gifts|grouches|hockey players|multipliers|notornis|orbits|pains|patterns|pearls|platelets|realms|"+
			"sauternes|sentiments|sheaves|somas|tithes|warhorses|warthogs|waters"),
	"VERB": choices(15, "are|boost|cajole|haggle|nag|sleep|use|wake",
		"affix|believe|breach|dazzle|detect|doubt|doze|eat|engage|grow|hang|hinder|impress|integrate|kindle|lose|maintain|mold|"+
			"nod|play|poach|print|promise|run|serve|snooze|solve|sublate|thrash|unwind|was|x-ray"),
	"ADJECTIVE": choices(30, "bold|even|express|final|ironic|pending|regular|special|unusual",
		"blithe|brave|busy|careful|close|daring|dogged|enticing|fluffy|furious|idle|permanent|quick|quiet|ruthless|silent|slow|"+
			"sly|stealthy|thin"),
	"ADVERB": choices(40, "blithely|carefully|fluffily|furiously|quickly|slyly",
		"always|boldly|bravely|busily|closely|daringly|doggedly|enticingly|evenly|finally|idly|ironically|never|permanently|"+
			"quietly|regularly|ruthlessly|silently|slowly|sometimes|stealthily|thinly"),
	"PREPOSITION": choices(30, "about|above|according to|across|after|against|along|alongside of|among",
		"around|at|atop|before|behind|beneath|beside|besides|between|beyond|by|despite|during|except|for|from|in place of|inside|"+
			"instead of|into|near|of|on|outside|over|past|since|through|throughout|to|toward|under|until|up|upon|with|within|without"),
	"AUXILIARY": choices(1, "can|could|do|may|might|must|shall|should|will|would",
		"could have to|must have to|need to|ought to|shall have to|should have to|try to|will have to"),
}

// choices lists each of the common ones weight times, and each of the rare ones once.
func choices(weight int, common, rare string) []string {
	return strings.Split(strings.Repeat(common+"|", weight)+rare, "|")
}

func (r random) expand(text *strings.Builder, symbols string) {
	for symbol := range strings.SplitSeq(symbols, " ") {
		if options, ok := grammar[symbol]; ok {
			r.expand(text, r.oneOf(options))
			continue
		}
		if symbol[0] >= 'a' {
			text.WriteByte(' ')
		}
		text.WriteString(symbol)
	}
}

var prose = sync.OnceValue(func() string {
	var text strings.Builder
	for r := newRandom("prose"); text.Len() < proseBytes; {
		r.expand(&text, "SENTENCE STOP")
	}
	return text.String()
})

// comment cuts a piece from the prose, with no regard for the ends of words.
func (r random) comment(shortest, longest int) string {
	start := r.IntN(proseBytes - longest)
	return prose()[start : start+r.between(shortest, longest)]
}

// overwrite puts two words into a comment, in their order, and keeps its length.
func (r random) overwrite(comment, first, second string) string {
	text := []byte(comment)
	at := r.between(0, len(text)-len(first)-len(second))
	copy(text[at:], first)
	copy(text[r.between(at+len(first), len(text)-len(second)):], second)
	return string(text)
}

func (r random) address() string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789, "
	text := make([]byte, r.between(10, 40))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}
