package dartname

import (
	"strings"
	"testing"
)

func check(t *testing.T, name func(string) string, want map[string]string) {
	t.Helper()
	for recorded, want := range want {
		if got := name(recorded); got != want {
			t.Errorf("%s is %q, want %q", recorded, got, want)
		}
	}
}

func TestSymbols(t *testing.T) {
	check(t, Symbol, map[string]string{
		"new Vec.unit":                              "new Vec.unit",
		"Vec.sum.<anonymous closure>":               "Vec.sum.<anonymous closure>",
		"ListBase.dyn:get:iterator":                 "ListBase.iterator",
		"Vec.dyn:set:x":                             "Vec.x=",
		"Ext|set#twice.<anonymous closure>":         "Ext.twice=.<anonymous closure>",
		"Flags.|":                                   "Flags.|",
		"Meters.":                                   "Meters",
		"stub _iso_stub_AllocateObjectStub":         "[Stub] AllocateObject",
		"[Stub] _iso_stub_AllocateObjectStub":       "[Stub] AllocateObject",
		"stub Subtype2TestCache":                    "[Stub] Subtype2TestCache",
		"[Stub] Allocate Vec":                       "[Stub] Allocate Vec",
		"assert type is List<TreeNode>?":            "[Stub] Type Test List",
		"[Stub] Type Test Type: _Uri@0150898":       "[Stub] Type Test _Uri",
		"[Stub] Type Test Type: _Entry@42<_Uri@01>": "[Stub] Type Test _Entry",
	})
}

// DevTools joins the class and the service's name for a function, and a closure's to those.
func TestDevTools(t *testing.T) {
	check(t, DevTools, map[string]string{
		"parse":                               "parse",
		"Shop.total":                          "Shop.total",
		"Shop.Shop":                           "new Shop",
		"Shop.Shop.named":                     "new Shop.named",
		"Shop.Shop.named.<anonymous closure>": "new Shop.named.<anonymous closure>",
		"Shop.total.<closure>":                "Shop.total.<anonymous closure>",
		"_Speaker&Base&Loud.shout":            "Loud.shout",
		"Flags.&":                             "Flags.&",
		"Ext.snake_case_ext":                  "Ext.snake_case_ext",
		"[Stub] Allocate Vec":                 "[Stub] Allocate Vec",

		"<anonymous closure>.<anonymous closure>": "<anonymous closure>.<anonymous closure>",
	})
}

// Each run is what a VM announces, and the names that the source gives it.
var runs = map[string]string{
	"members": `
		::_leaf                                         leaf
		dart.core_::__parse@0150898                     _parse
		Shop__total@21403391                            Shop._total
		Vec_get_my_len                                  Vec.my_len
		Vec_set_my_len                                  Vec.my_len=
		Vec_get__secret@21                              Vec._secret
		Vec_|                                           Vec.|
		dart.core__StringBase@0150898_[]                _StringBase.[]
		dart.core_int_parse                             int.parse
		dart.core__Closure@0150898_dyn_call             _Closure.call
		dart.core__GrowableList@0150898_add             List.add
		dart.async__Future@5048458__Future@5048458.     new _Future
		_Lines&Object&ListMixin@20_get_last             ListBase.last
		Vec_dyn_set_x                                   Vec.x=
		_Map&Object&_Base@31_get_length                 _Base.length`,
	"a method called get": `
		Cache_get                                       Cache.get
		Cache_get_size                                  Cache.size
		Cache_get_get                                   Cache.get
		Cache_get_<anonymous closure>                   Cache.get.<anonymous closure>`,
	"initializers": `
		Vec_get_zero                                    Vec.zero
		Vec_init_zero                                   Vec.zero
		Vec_init_state                                  Vec.init_state`,
	"constructors": `
		dart.typed_data_Uint8List_Uint8List.            new Uint8List
		Vec_Vec.                                        new Vec
		Vec_Vec._<anonymous closure>                    new Vec.<anonymous closure>
		Vec_Vec._@21                                    new Vec._
		Vec_Vec._hidden@21                              new Vec._hidden
		Vec_Vec.from_parts                              new Vec.from_parts`,
	"extensions": `
		::_Ext|snake_case_ext                           Ext.snake_case_ext
		::_Ext|get#twice                                Ext.twice
		::_Ext|set#twice                                Ext.twice=
		::_get_Ext|shared                               Ext.shared
		::_Flags||                                      Flags.|
		::__extension#1|get#depth@53                    _extension#1.depth
		::_Meters|constructor#                          Meters
		::_Meters|constructor#from_feet                 Meters.from_feet`,
	"closures": `
		::_imageWorker                                  imageWorker
		::_imageWorker_imageWorker                      imageWorker
		::__run@5__run@5                                _run
		::_main                                         main
		::_main_inner                                   main.inner
		::_main_inner_<anonymous closure>               main.inner.<anonymous closure>
		::_main_<anonymous closure>_deep                main.<anonymous closure>.deep
		::_main_#late#initializer                       main.#late#initializer`,
	"words joined by underscores": `
		::_read_file                                    read_file
		::_parse                                        parse
		::_parse_header                                 parse_header
		::_parse_skipBlanks                             parse.skipBlanks
		::_read_file_read_file                          read_file`,
	"libraries and classes with underscores": `
		my_app_::_main                                  main
		Library:'file:///a.dart' Class: Big_Box         [Stub] Allocate Big_Box
		Library:'file:///a.dart' Class: lower_case      [Stub] Allocate lower_case
		my_app_Big_Box_put_in                           Big_Box.put_in
		my_app_lower_case_some_method                   lower_case.some_method
		my_app__Small_Box@21_take                       _Small_Box.take`,
	"stubs": `
		[Stub] Type Test Type: List<Library>            [Stub] Type Test List
		WriteBarrier                                    [Stub] WriteBarrier
		_iso_stub_AllocateObjectStub                    [Stub] AllocateObject
		Library:'dart:core' Class: _List@0150898        [Stub] Allocate List
		TypeTestingStub_dart_core_List__dart_core_int   [Stub] Type Test List
		TypeTestingStub_dart_core__OneByteString        [Stub] Type Test String
		TypeTestingStub_dart_typed_data_Uint8List       [Stub] Type Test Uint8List
		TypeTestingStub_package_a_dart_b_dart__Node     [Stub] Type Test _Node`,
}

func TestJIT(t *testing.T) {
	for situation, run := range runs {
		t.Run(situation, func(t *testing.T) {
			var loads []Load
			want := map[string]string{}
			for line := range strings.Lines(strings.TrimSpace(run)) {
				announced, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
				loads = append(loads, Load{Name: announced})
				want[announced] = strings.TrimSpace(name)
			}
			check(t, NewJIT(loads).Name, want)
		})
	}
}

func TestNative(t *testing.T) {
	check(t, Native, map[string]string{
		"dart::Scavenger::Scavenge": "dart::Scavenger::Scavenge",
		"bssl::":                    "bssl::[unknown]",
		"int mldsa::":               "mldsa::[unknown]",
		"dart::Analysis<dart::":     "dart::Analysis::[unknown]",
		"void dart::Writer::Emit<":  "dart::Writer::Emit",
		"dart::ClassPtr dart::Class::New<dart::Array>":   "dart::Class::New",
		"dart::Table<unsigned char, char const*>::Grow":  "dart::Table::Grow",
		"dart::Less::operator":                           "dart::Less::operator()",
		"dart::Integer::operator<<":                      "dart::Integer::operator<<",
		"operator new":                                   "operator new",
		"dart::Token::operator_name":                     "dart::Token::operator_name",
		"non-virtual thunk to dart::Comments::~Comments": "non-virtual thunk to dart::Comments::~Comments",
	})
}

func FuzzNames(f *testing.F) {
	for _, run := range runs {
		f.Add(strings.Join(strings.Fields(run), "\n"))
	}
	f.Fuzz(func(_ *testing.T, text string) {
		var loads []Load
		for name := range strings.SplitSeq(text, "\n") {
			loads = append(loads, Load{Name: name, Code: []byte(name)})
		}
		names := NewJIT(loads)
		for _, load := range loads {
			_, _, _, _ = names.Name(load.Name), Symbol(load.Name), DevTools(load.Name), Native(load.Name)
		}
	})
}
