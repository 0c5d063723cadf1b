// Package firefox writes the Firefox Profiler's processed format, as gzipped JSON.
//
// It writes version 60, which the profiler upgrades to its own. That is the first in which all
// threads share one table of stacks. From version 66 on, that table no longer has the column
// "prefix", which Perfetto reads. The format is declared in src/types/profile.ts of
// github.com/firefox-devtools/profiler. Its tables are objects with an array for each column, and
// its times are milliseconds.
package firefox
