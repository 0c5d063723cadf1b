// Command stackmend mends the stacks of CPU samples and exports them. Run it with --help.
package main

import "github.com/stackmend/stackmend/cli"

func main() { cli.Main() }
