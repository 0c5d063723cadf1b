// Package rustname demangles Rust's symbols into paths without generic arguments or hashes.
//
// Package demangle gets about one name in a thousand of a large program wrong: it numbers nested
// closures falsely, refuses 128-bit constants, and garbles underscores and letters beyond ASCII.
package rustname

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Path returns the path of the function that a symbol names, if the symbol is Rust's.
func Path(symbol string) (string, bool) {
	text, isV0 := strings.CutPrefix(symbol, "_R")
	if !isV0 {
		return legacyPath(symbol)
	}
	p := parser{text: text}
	p.path()
	return string(p.out), !p.failed
}

// References back into a symbol can make it a cycle, or grow without bound.
const maxDepth, maxSteps = 500, 100_000

// parser reads the grammar of "v0 Symbol Format" in the rustc book, a method for each rule.
type parser struct {
	text string
	at   int
	out  []byte
	// quiet is set while the parser passes what is not shown.
	quiet, failed bool
	depth, steps  int
}

func (p *parser) next() byte {
	if p.at >= len(p.text) {
		p.failed = true
	}
	if p.failed {
		return 0
	}
	p.at++
	return p.text[p.at-1]
}

func (p *parser) eat(tag byte) bool {
	found := !p.failed && p.at < len(p.text) && p.text[p.at] == tag
	if found {
		p.at++
	}
	return found
}

func (p *parser) print(texts ...string) {
	if !p.quiet {
		p.out = append(p.out, strings.Join(texts, "")...)
	}
}

func (p *parser) quietly(rule func()) {
	was := p.quiet
	p.quiet = true
	rule()
	p.quiet = was
}

// enter begins a rule that may nest, and returns its tag. The rule must end with leave.
func (p *parser) enter() byte {
	p.depth++
	p.steps++
	if p.depth > maxDepth || p.steps > maxSteps || len(p.out) > maxSteps {
		p.failed = true
	}
	return p.next()
}

func (p *parser) leave() { p.depth-- }

// list reads items up to an "E", and returns how many there were.
func (p *parser) list(separator string, item func()) (count int) {
	for ; !p.failed && !p.eat('E'); count++ {
		if count > 0 {
			p.print(separator)
		}
		item()
	}
	return count
}

// upToUnderscore returns the digits of a number, which ends in an underscore.
func (p *parser) upToUnderscore() string {
	digits, _, found := strings.Cut(p.text[p.at:], "_")
	if !found {
		p.failed = true
		return ""
	}
	p.at += len(digits) + 1
	return digits
}

// base62 reads a number: "_" is 0, "0_" is 1, and so on.
func (p *parser) base62() (n uint64) {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits := p.upToUnderscore()
	if digits == "" {
		return 0
	}
	for _, digit := range []byte(digits) {
		n = n*62 + uint64(strings.IndexByte(alphabet, digit))
	}
	return n + 1
}

// optional reads a disambiguator, a lifetime or a binder, and returns 0 if there is none.
func (p *parser) optional(tag byte) uint64 {
	if !p.eat(tag) {
		return 0
	}
	return p.base62() + 1
}

func (p *parser) identifier() string {
	start, length := p.at, 0
	isPunycode := p.eat('u')
	if !p.eat('0') { // a length has no leading zero, so a digit after one belongs to what follows
		digits := len(p.text[p.at:]) - len(strings.TrimLeft(p.text[p.at:], "0123456789"))
		length, _ = strconv.Atoi(p.text[p.at : p.at+digits])
		p.at += digits
		p.failed = p.failed || digits == 0
	}
	p.eat('_')
	if p.failed || length > len(p.text)-p.at {
		p.failed = true
		return ""
	}
	p.at += length
	if isPunycode {
		return demangle.Filter("_RC" + p.text[start:p.at]) // a crate of that name
	}
	return p.text[p.at-length : p.at]
}

// backReference applies a rule to an earlier part of the symbol.
func (p *parser) backReference(rule func()) {
	target := p.base62()
	after := p.at
	if target >= uint64(after) {
		p.failed = true
	} else if !p.quiet {
		p.at = int(target)
		rule()
		p.at = after
	}
}

func (p *parser) path() {
	defer p.leave()
	switch tag := p.enter(); tag {
	case 'C': // a crate
		p.optional('s')
		p.print(p.identifier())
	case 'N':
		p.nestedPath()
	case 'M', 'X', 'Y': // <T> of an inherent impl; <T as Trait> of a trait's impl or of its definition
		if tag != 'Y' {
			p.optional('s')
			p.quietly(p.path)
		}
		p.print("<")
		p.typ()
		if tag != 'M' {
			p.print(" as ")
			p.path()
		}
		p.print(">")
	case 'I':
		p.path()
		p.quietly(func() { p.list("", p.genericArgument) })
	case 'B':
		p.backReference(p.path)
	default:
		p.failed = true
	}
}

func (p *parser) nestedPath() {
	namespace := p.next()
	p.path()
	number := p.optional('s')
	name := p.identifier()
	if namespace < 'A' || namespace > 'Z' {
		if name != "" {
			p.print("::", name)
		}
		return
	}
	kind := string(namespace)
	switch namespace {
	case 'C':
		kind = "closure"
	case 'S':
		kind = "shim"
	}
	if name != "" {
		kind += ":" + name
	}
	p.print(fmt.Sprintf("::{%s#%d}", kind, number))
}
