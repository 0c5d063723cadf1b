// Package cli is the stackmend command line, with a file for each command.
//
// A program that calls [Main] is that command line, with visitors of its own:
//
//	func main() { cli.Main(myVisitor) }
package cli
