// Package table writes a row for each sample, or for each stack and group, as Arrow or Parquet.
//
// A million rows hold tens of millions of frames, of which perhaps a hundred thousand differ. So rows
// are gathered as numbers into small tables of distinct values, and only those are looked at as text:
//
//	rows         frames of each row       entries
//	time 10      0 1 2                    0  mix    shop.cc:7
//	time 20      3 1 2                    1  run    shop.cc:31
//	time 30      0 1 2                    2  main   shop.cc:42
//	                                      3  malloc
//
// A [chunk] is a run of rows that one goroutine encodes: a record batch in Arrow, a page of each
// column in Parquet. Several chunks make a [segment], share its tables, and are a row group in Parquet.
// Where either ends depends on the rows alone.
package table
