package rustname

import (
	"strconv"
	"strings"
)

var basicTypes = map[byte]string{
	'a': "i8", 's': "i16", 'l': "i32", 'x': "i64", 'n': "i128", 'i': "isize",
	'h': "u8", 't': "u16", 'm': "u32", 'y': "u64", 'o': "u128", 'j': "usize",
	'f': "f32", 'd': "f64", 'b': "bool", 'c': "char", 'e': "str", 'u': "()", 'v': "...", 'z': "!", 'p': "_",
}

var pointers = map[byte]string{'R': "&", 'Q': "&mut ", 'P': "*const ", 'O': "*mut "}

func (p *parser) genericArgument() {
	switch {
	case p.eat('L'):
		p.base62()
	case p.eat('K'):
		p.constant()
	default:
		p.typ()
	}
}

// typ reads a type, and shows it without lifetimes.
func (p *parser) typ() {
	defer p.leave()
	switch tag := p.enter(); {
	case p.failed:
	case basicTypes[tag] != "":
		p.print(basicTypes[tag])
	case pointers[tag] != "":
		p.print(pointers[tag])
		p.optional('L')
		p.typ()
	case tag == 'A', tag == 'S': // an array or a slice
		p.print("[")
		p.typ()
		if tag == 'A' {
			p.print("; ")
			p.constant()
		}
		p.print("]")
	case tag == 'T':
		p.print("(")
		if p.list(", ", p.typ) == 1 {
			p.print(",")
		}
		p.print(")")
	case tag == 'F':
		p.functionPointer()
	case tag == 'D':
		p.print("dyn ")
		p.optional('G')
		p.list(" + ", p.trait)
		p.optional('L')
	case tag == 'B':
		p.backReference(p.typ)
	default:
		p.at--
		p.path()
	}
}

func (p *parser) functionPointer() {
	p.optional('G')
	if p.eat('U') {
		p.print("unsafe ")
	}
	if p.eat('K') {
		abi := "C"
		if !p.eat('C') {
			abi = strings.ReplaceAll(p.identifier(), "_", "-")
		}
		p.print(`extern "`, abi, `" `)
	}
	p.print("fn(")
	p.list(", ", p.typ)
	p.print(")")
	if !p.eat('u') {
		p.print(" -> ")
		p.typ()
	}
}

// trait leaves out associated types, which are written among the generic arguments.
func (p *parser) trait() {
	p.path()
	for p.eat('p') {
		p.identifier()
		p.quietly(p.genericArgument)
	}
}

// constant shows only what an array's length can be. All others are generic arguments.
func (p *parser) constant() {
	defer p.leave()
	switch p.enter() {
	case 'p':
		p.print("_")
	case 'B':
		p.backReference(p.constant)
	case 'R', 'Q':
		p.constant()
	case 'A', 'T':
		p.list("", p.constant)
	case 'V':
		p.path()
		p.fields()
	default: // a basic type, and a value in hex
		value, _ := strconv.ParseUint(p.upToUnderscore(), 16, 64)
		p.print(strconv.FormatUint(value, 10))
	}
}

// fields reads the value of a struct or of an enum's variant.
func (p *parser) fields() {
	switch p.next() {
	case 'T':
		p.list("", p.constant)
	case 'S':
		p.list("", func() {
			p.optional('s')
			p.identifier()
			p.constant()
		})
	}
}
