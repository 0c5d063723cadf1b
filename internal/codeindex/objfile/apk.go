package objfile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/mapped"
)

// Android maps an app's libraries straight from its APK, which is a zip file. Simpleperf gives such
// a library a path like "/data/app/com.example/base.apk!/lib/arm64-v8a/libapp.so", and offsets that
// count from the library's own start.
const apkExtension, memberSeparator = ".apk", "!/"

// mapFileOrMember maps a file, or the member of an APK that its path names.
func mapFileOrMember(path string) (mappedFile, error) {
	apk, member, isMember := strings.Cut(path, apkExtension+memberSeparator)
	if !isMember {
		return mapRegular(path)
	}
	file, err := mapRegular(apk + apkExtension)
	if err != nil {
		return file, err
	}
	fault := mapped.Guard(func() { file.data, err = readMember(file.data, member) })
	if fault != nil || err != nil {
		file.release()
	}
	return file, cmp.Or(fault, err)
}

func readMember(apk []byte, name string) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(apk), int64(len(apk)))
	if err != nil {
		return nil, fmt.Errorf("damaged APK: %w", err)
	}
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == name })
	if i < 0 {
		return nil, fs.ErrNotExist
	}
	member := archive.File[i]
	if member.Method == zip.Store {
		offset, err := member.DataOffset()
		return within(apk, uint64(offset), member.UncompressedSize64), err
	}
	// A compressed library is unpacked when the app is installed, and is found here by its build id.
	content, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, maxReadSize))
}

// binariesIn returns the paths of the libraries in an APK, or the path itself of any other file.
func binariesIn(path string) (paths []string) {
	if !strings.HasSuffix(path, apkExtension) {
		return []string{path}
	}
	file, err := mapRegular(path)
	if err != nil {
		return nil
	}
	defer file.release()
	_ = mapped.Guard(func() {
		archive, err := zip.NewReader(bytes.NewReader(file.data), int64(len(file.data)))
		if err != nil {
			return
		}
		for _, member := range archive.File {
			if strings.HasPrefix(member.Name, "lib/") && strings.HasSuffix(member.Name, ".so") {
				paths = append(paths, path+memberSeparator+member.Name)
			}
		}
	})
	return paths
}
