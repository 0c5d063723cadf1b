// Package cli is the stackmend command line, with a file for each command.
//
// A program that calls [Main] is that command line, with visitors of its own:
//
//	func main() { cli.Main(myVisitor) }
//
// It is run as in `prog process run.buffer -c chain.yaml -o out.pb.gz`, with a chain file that lists
// the visitor. Package visitors shows both.
package cli
