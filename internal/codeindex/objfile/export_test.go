package objfile

func (f *File) IsGo() bool { return f.isGo() }
