package record

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	escapes   = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
)

// AppendString appends text as a JSON string. It escapes only what JSON requires; other bytes,
// valid UTF-8 or not, are kept as they are.
func AppendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		plain := plainEnd(text, 0)
		dst = append(dst, text[:plain]...)
		if plain == len(text) {
			return append(dst, '"')
		}
		if short := escapes[text[plain]]; short != 0 {
			dst = append(dst, '\\', short)
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), text[plain:plain+1])
		}
		text = text[plain+1:]
	}
}

// AppendText appends a valid JSON value as text: a string unescaped, null as nothing, and all else compacted.
func AppendText(dst, raw []byte) []byte {
	switch raw[0] {
	case '"':
		return appendUnescaped(dst, raw[1:len(raw)-1])
	case 'n':
		return dst
	default:
		return AppendCompact(dst, raw)
	}
}

// appendUnescaped decodes what lies between the quotes of a valid JSON string.
// A lone surrogate becomes U+FFFD, as in encoding/json.
func appendUnescaped(dst, body []byte) []byte {
	const unitLength = len(`\u0000`)
	for {
		i := bytes.IndexByte(body, '\\')
		if i < 0 {
			return append(dst, body...)
		}
		dst, body = append(dst, body[:i]...), body[i:]
		if c := unescapes[body[1]]; c != 0 {
			dst, body = append(dst, c), body[2:]
			continue
		}
		r := codeUnit(body)
		body = body[unitLength:]
		if pair := utf16.DecodeRune(r, codeUnit(body)); pair != utf8.RuneError {
			r, body = pair, body[unitLength:]
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// codeUnit reads a leading \uXXXX, or gives -1.
func codeUnit(data []byte) rune {
	var unit [2]byte
	if len(data) < len(`\u0000`) || data[0] != '\\' || data[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], data[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}
