package dev

import (
	"fmt"
	"strings"
)

const loopback = "127.0.0.0/8,::1/128"

// settings are the variables that a stack chooses, in the order of its env file.
type settings []setting

type setting struct{ name, value string }

func (s *settings) add(name, value string) {
	if value != "" {
		*s = append(*s, setting{name, value})
	}
}

// over looks in the settings first, and then in the environment.
func (s *settings) over(getenv func(string) string) func(string) string {
	return func(name string) string {
		for _, v := range *s {
			if v.name == name {
				return v.value
			}
		}
		return getenv(name)
	}
}

// script sets them in a POSIX shell.
func (s *settings) script() []byte {
	script := []byte("# govern dev writes this file each time that it starts. Source it to use the CLI and curl.\n")
	for _, v := range *s {
		script = fmt.Appendf(script, "export %s='%s'\n", v.name, strings.ReplaceAll(v.value, "'", `'\''`))
	}
	return script
}

// withLoopback lets deliveries reach hosts on this machine, as well as any networks already allowed.
func withLoopback(networks string) string {
	if strings.Contains(networks, loopback) {
		return networks
	}
	return strings.TrimSuffix(loopback+","+strings.TrimSpace(networks), ",")
}
