// The guest program. Each line defines a function and lists all that it calls, so any other edge in
// a profile is a mistake of the profiler's.

#include "vm.h"

#define DEFINE(name, kind, work, ...) \
  struct function name = {#name, __FILE__, __LINE__, kind, work, {__VA_ARGS__}};

// A sample in a stub lacks the stub's caller.
DEFINE(allocate_stub, STUB, 9)
DEFINE(copy_string_stub, STUB, 7)

DEFINE(parse_json, ORDINARY, 5, &allocate_stub)
DEFINE(render_page, ORDINARY, 6, &copy_string_stub)
DEFINE(handle_request, ORDINARY, 2, &parse_json, &render_page)

// The three plugins take turns at one address.
DEFINE(quote_csv_field, ORDINARY, 6)
DEFINE(draw_pdf_glyph, ORDINARY, 6)
DEFINE(export_csv, PLUGIN, 2, &quote_csv_field)
DEFINE(export_pdf, PLUGIN, 2, &draw_pdf_glyph)
DEFINE(eval_formula, SNIPPET, 3)
DEFINE(export_report, ORDINARY, 1, &export_csv, &eval_formula, &export_pdf)

// The return address of server_main's call is the first byte of whatever is compiled next.
DEFINE(serve_forever, LOOP, 1, &handle_request, &export_report)
DEFINE(server_main, NO_RETURN, 1, &serve_forever)

// These two never run.
DEFINE(print_usage, ORDINARY, 1)
DEFINE(report_crash, ORDINARY, 1)
