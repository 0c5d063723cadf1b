// Package config turns a chain file, the environment and flags into a checked [Config].
//
// Flags beat STACKMEND_* variables, which beat the file. Viper does that layering; the file
// reaches it through a strict codec, so that every mistake is refused with its line before any
// work begins. A setting or an option is declared once, as a tagged field, from which its key,
// its flag, its variable, its checks and its comment in [Config.YAML] all follow.
package config
