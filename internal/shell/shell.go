// Package shell parses users' shell scripts.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Parse reads a script for sh. It tries bash's syntax first, because sh is bash or busybox in many
// images, and POSIX would misread some of what those accept, such as the | in [[ $x =~ a|b ]].
func Parse(script string) (*syntax.File, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil {
		return syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "")
	}
	return file, nil
}
