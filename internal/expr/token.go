package expr

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// SyntaxError is a mistake in the text of an expression.
type SyntaxError struct {
	// Offset counts bytes into Text.
	Offset  int
	Text    string
	Message string
}

// excerptBytes is how much of the text an error shows on each side of the spot.
const excerptBytes = 30

// Error gives the message and the place, and shows the text with a mark before the spot.
func (e *SyntaxError) Error() string {
	before, after := e.Text[:e.Offset], e.Text[e.Offset:]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	place := fmt.Sprintf("character %d", utf8.RuneCountInString(line)+1)
	if strings.Contains(strings.TrimSpace(e.Text), "\n") {
		place = fmt.Sprintf("line %d, %s", strings.Count(before, "\n")+1, place)
	}
	if len(before) > excerptBytes {
		before = "..." + before[len(before)-excerptBytes:]
	}
	if len(after) > excerptBytes {
		after = after[:excerptBytes] + "..."
	}
	excerpt := strings.Join(strings.Fields(strings.ToValidUTF8(before+" >>> "+after, "")), " ")
	return fmt.Sprintf("%s (at %s: %s)", e.Message, place, excerpt)
}

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	// tokenWord is a name or a keyword, and tokenQuoted a name in double quotes.
	tokenWord
	tokenQuoted
	tokenString
	tokenNumber
	// tokenColumn is $1, and tokenParam $(NAME).
	tokenColumn
	tokenParam
	tokenSign
)

type token struct {
	kind tokenKind
	// text lacks the quotes, or the dollar sign and brackets.
	text string
	// key is a sign, or a word in lower case.
	key        string
	start, end int
}

var (
	paramPattern  = regexp.MustCompile(`\$\([-._a-zA-Z][-._a-zA-Z0-9]*\)`)
	numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	signs         = strings.Fields("<= >= <> != == || :: // = < > + - * / % ( ) [ ] , .")
)

func isDigit(r rune) bool     { return '0' <= r && r <= '9' }
func startsWord(r rune) bool  { return r == '_' || unicode.IsLetter(r) }
func extendsWord(r rune) bool { return startsWord(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// prefixOf gives the longest start of text whose characters all pass a test.
func prefixOf(text string, test func(rune) bool) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, test))]
}

// scan reads the first token at or after an offset.
func (p *parser) scan(offset int) token {
	start := p.skipSpace(offset)
	rest := p.source.Text[start:]
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return token{start: start, end: start}
	case startsWord(first):
		word := prefixOf(rest, extendsWord)
		return token{tokenWord, word, strings.ToLower(word), start, start + len(word)}
	case first == '\'':
		return p.scanQuoted(start, tokenString)
	case first == '"':
		return p.scanQuoted(start, tokenQuoted)
	case first == '$':
		return p.scanDollar(start)
	case isDigit(first) || first == '.' && len(rest) > 1 && isDigit(rune(rest[1])):
		number := numberPattern.FindString(rest)
		if tail := prefixOf(rest[len(number):], extendsWord); tail != "" {
			p.fail(start, "%.63q is not a number; a name that starts with a digit needs double quotes", number+tail)
		}
		return token{tokenNumber, number, "", start, start + len(number)}
	}
	for _, sign := range signs {
		if strings.HasPrefix(rest, sign) {
			return token{tokenSign, sign, sign, start, start + len(sign)}
		}
	}
	if strings.ContainsRune("`‘’“”", first) {
		p.fail(start, `%q is not a quote: text goes in '...', and a name in "..."`, first)
	}
	p.fail(start, "%q has no meaning here", first)
	return token{}
}

func (p *parser) skipSpace(offset int) int {
	for text := p.source.Text; ; {
		offset += len(prefixOf(text[offset:], unicode.IsSpace))
		switch rest := text[offset:]; {
		case strings.HasPrefix(rest, "--"):
			comment, _, _ := strings.Cut(rest, "\n")
			offset += len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				p.fail(offset, "the comment lacks its closing */")
			}
			offset += len(comment) + len("/**/")
		default:
			return offset
		}
	}
}

// scanQuoted reads up to the closing quote. A quote written twice stands for itself.
func (p *parser) scanQuoted(start int, kind tokenKind) token {
	text := p.source.Text
	quote, end := text[start:start+1], start
	for strings.HasPrefix(text[end:], quote) {
		length := strings.Index(text[end+1:], quote)
		if length < 0 {
			p.fail(start, "the quote is never closed")
		}
		end += length + 2
	}
	body := text[start+1 : end-1]
	if at := paramPattern.FindStringIndex(body); at != nil {
		p.fail(start+1+at[0], "a param is a value, and cannot stand inside quotes: write %.63s without them, and join text with ||", body[at[0]:at[1]])
	}
	if body == "" && kind == tokenQuoted {
		p.fail(start, "a name cannot be empty; empty text is ''")
	}
	return token{kind, strings.ReplaceAll(body, quote+quote, quote), "", start, end}
}

func (p *parser) scanDollar(start int) token {
	rest := p.source.Text[start+1:]
	if digits := prefixOf(rest, isDigit); digits != "" {
		return token{tokenColumn, digits, "", start, start + 1 + len(digits)}
	}
	name, _, closed := strings.Cut(rest, ")")
	if !closed || !strings.HasPrefix(name, "(") {
		p.fail(start, "write $1 for a column, $0 for the record, or $(NAME) for a param")
	}
	return token{tokenParam, name[1:], "", start, start + len(name) + len("$)")}
}
