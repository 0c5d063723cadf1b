// Package page writes a profile as one HTML file, which needs neither a server nor the network.
//
// The file holds the JavaScript modules and style sheets of the folder web, and the profile in a
// compact form of its own. All sums are made in the browser, so they follow what the user selects.
// Names reach the page only inside the compressed profile, and so can never be taken for markup.
//
// To compare two sets of recordings, process the first into a [Page], call [Page.Compare], process
// the second into it, and write it.
package page
