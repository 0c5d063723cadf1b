// Package pprof writes profiles in pprof's format, profile.proto.
//
// Package profile encodes a profile's head. The large tables are encoded here, on all cores and
// straight from the tally.
package pprof
