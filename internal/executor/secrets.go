package executor

import (
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/protocol"
)

const (
	maskedSecret = "(masked)"
	// minSecretBytes keeps short values such as "true" or a port unmasked, because masking them would
	// garble every log.
	minSecretBytes = 6
	// minPieceBytes is longer than the words that a secret in JSON or a URL shares with other text.
	minPieceBytes = 12
)

// secrets holds, longest first, the values that must not reach a log or a status. Those have more
// readers than the Secrets do, and a stray `set -x` is enough to print one.
type secrets []string

// takeSecrets moves the protocol.EnvSecretPrefix variables out of env.
func takeSecrets(env []string) (rest []string, found secrets) {
	for _, pair := range env {
		_, value, _ := strings.Cut(pair, "=")
		switch value = strings.TrimSpace(value); {
		case !strings.HasPrefix(pair, protocol.EnvSecretPrefix):
			rest = append(rest, pair)
		case len(value) >= minSecretBytes:
			found = append(found, value)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return rest, found
}

func (s secrets) mask(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, maskedSecret)
	}
	return text
}

// maskPieces also masks parts of secrets, for a failure's message, whose excerpts are cut and quoted.
func (s secrets) maskPieces(text string) string {
	text = s.mask(text)
	var masked strings.Builder
	for len(text) > 0 {
		n := minPieceBytes
		for n <= len(text) && slices.ContainsFunc(s, func(secret string) bool { return strings.Contains(secret, text[:n]) }) {
			n++
		}
		if n > minPieceBytes {
			masked.WriteString(maskedSecret)
			text = text[n-1:]
		} else {
			masked.WriteByte(text[0])
			text = text[1:]
		}
	}
	return strings.ToValidUTF8(masked.String(), "")
}

// maskStream masks what is certain of an unfinished text, and holds back an end that may be the
// start of a secret.
func (s secrets) maskStream(text string) (masked, held string) {
	cut := len(text)
	// The cut must not split a complete secret either. Moving it out of one secret may move it into
	// another, so the search repeats.
	for moved := true; moved; {
		moved = false
		for _, secret := range s {
			for start := max(cut-len(secret)+1, 0); start < cut; start++ {
				if rest := text[start:]; strings.HasPrefix(rest, secret) || strings.HasPrefix(secret, rest) {
					cut, moved = start, true
				}
			}
		}
	}
	return s.mask(text[:cut]), text[cut:]
}
