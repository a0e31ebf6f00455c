package boot

// TimesEveryChange reports whether a file's ctime moves with all that can change it. On gVisor it stands still for a
// write through a mapping and for extended attributes.
func (m *Machine) TimesEveryChange() bool { return !m.gvisor }
