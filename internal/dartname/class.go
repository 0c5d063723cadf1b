package dartname

import (
	"cmp"
	"strings"
)

// publicClasses holds the classes of the core libraries that the VM shows as the interface that they
// implement. Only their constructors keep the private name.
var publicClasses = func() map[string]string {
	public := map[string]string{
		"_IntegerImplementation": "int", "_Smi": "int", "_Mint": "int", "_Double": "double",
		"_OneByteString": "String", "_TwoByteString": "String",
		"_List": "List", "_GrowableList": "List", "_ImmutableList": "List",
		"_Float32x4": "Float32x4", "_Float64x2": "Float64x2", "_Int32x4": "Int32x4",
		"_Future": "Future",
	}
	const elements = "Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Int64 Uint64 Float32 Float64 Float32x4 Float64x2 Int32x4"
	for element := range strings.FieldsSeq(elements) {
		public["_"+element+"List"] = element + "List"
		public["_External"+element+"Array"] = element + "List"
	}
	return public
}()

// shownClass returns the name that the VM shows for a class.
func shownClass(class string) string {
	class = withoutKeys(class)
	if public, ok := publicClasses[class]; ok {
		return public
	}
	return class
}

// declarer returns the name that the VM shows in front of the members of a class. Those of
// "_Speaker&Base&Loud", which applies a mixin, are the mixin's.
func declarer(class string) string {
	ampersand := strings.LastIndexByte(class, '&')
	if ampersand < 0 {
		return shownClass(class)
	}
	mixin := withoutKeys(class[ampersand+1:])
	return cmp.Or(mixinAliases[mixin], mixin)
}

// mixinAliases holds the typedefs by which code names the mixins of the core libraries.
var mixinAliases = map[string]string{
	"ListMixin": "ListBase", "MapMixin": "MapBase", "SetMixin": "SetBase", "IterableMixin": "Iterable",
}
