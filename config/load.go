package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"github.com/stackmend/stackmend/visitors"
)

const fileKey = "config"

// AddFlags defines -c and a flag for each setting, but for those whose keys are in except.
func AddFlags(flags *pflag.FlagSet, except ...string) {
	flags.StringP(fileKey, "c", "", "read the chain and settings from this YAML file")
	for _, f := range fieldsOf(reflect.ValueOf(&Config{})) {
		name, shorthand := f.flag()
		if name == "" || slices.Contains(except, f.key) {
			continue
		}
		switch doc, kind := f.tag.Get("doc"), f.value.Kind(); {
		case f.tag.Get("split") != "":
			flags.StringSliceP(name, shorthand, nil, doc)
		case kind == reflect.Slice || kind == reflect.Map:
			flags.StringArrayP(name, shorthand, nil, doc+"; may be repeated")
		case kind == reflect.Bool:
			flags.BoolP(name, shorthand, false, doc)
		case kind == reflect.Uint:
			flags.IntP(name, shorthand, 0, doc)
		default:
			flags.StringP(name, shorthand, "", doc)
		}
	}
}

// Load returns the configuration that flags from [AddFlags], the environment and the chain file
// make together. The file may use the built-in visitors and the program's own.
func Load(flags *pflag.FlagSet, own ...visitors.Definition) (*Config, error) {
	codecs := viper.NewCodecRegistry()
	v := viper.NewWithOptions(viper.WithCodecRegistry(codecs))
	if err := bind(v, flags, fileKey, fileKey); err != nil {
		return nil, err
	}
	if path := v.GetString(fileKey); path != "" {
		if err := errors.Join(codecs.RegisterCodec("yaml", codec{path, own}), readFile(v, path)); err != nil {
			return nil, err
		}
	}
	c := Default()
	c.File = v.GetString(fileKey)
	for _, f := range fieldsOf(reflect.ValueOf(c)) {
		name, _ := f.flag()
		if err := bind(v, flags, f.key, name); err != nil {
			return nil, err
		}
		if err := f.set(v.Get(f.key)); err != nil {
			if flags.Changed(name) {
				return nil, fmt.Errorf("--%s: %w", name, err)
			}
			return nil, fmt.Errorf("%s: %w", variable(f.key), err)
		}
	}
	return c, nil
}

func readFile(v *viper.Viper, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	v.SetConfigType("yaml")
	err = v.ReadConfig(io.LimitReader(file, maxFileBytes+1))
	if parse, ok := errors.AsType[viper.ConfigParseError](err); ok {
		return parse.Unwrap()
	}
	return err
}

// bind lets a flag and a variable, named after the key or after the flag, override a key.
func bind(v *viper.Viper, flags *pflag.FlagSet, key, flagName string) error {
	if flagName == "" {
		return nil
	}
	if flags.Changed(flagName) {
		return v.BindPFlag(key, flags.Lookup(flagName))
	}
	return v.BindEnv(key, variable(key), variable(flagName))
}

func variable(key string) string {
	return "STACKMEND_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

// set stores what viper found: the file's typed value, a flag's, or a variable's text.
func (f field) set(found any) error {
	switch found := found.(type) {
	case nil:
		return nil
	case reflect.Value:
		f.value.Set(found)
		return nil
	case []string:
		return f.setList(found)
	}
	switch text := fmt.Sprint(found); f.value.Kind() {
	case reflect.Slice, reflect.Map:
		return f.setList(strings.Split(text, ","))
	case reflect.Bool:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%q is not true or false", text)
		}
		f.value.SetBool(on)
	case reflect.Uint:
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return fmt.Errorf("%q is not a whole number from 0 up", text)
		}
		f.value.SetUint(n)
	default:
		f.value.SetString(text)
	}
	return nil
}

func (f field) setList(items []string) error {
	if f.value.Kind() == reflect.Slice {
		f.value.Set(reflect.ValueOf(items))
		return nil
	}
	pairs := map[string]string{}
	for _, item := range items {
		key, value, ok := strings.Cut(item, "=")
		if !ok || key == "" {
			return fmt.Errorf("%q is not key=value", item)
		}
		pairs[key] = value
	}
	f.value.Set(reflect.ValueOf(pairs))
	return nil
}
