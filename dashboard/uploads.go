package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"

	"github.com/chaperone/chaperone/agent/runs"
	"github.com/chaperone/chaperone/store"
)

const maxUploadBytes = 50 << 20

// saveUploads keeps a task's files in a folder of their own, since a page cannot tell where they came from.
func (d *Dashboard) saveUploads(r *http.Request, input string) (folder string, paths []string, err error) {
	if r.MultipartForm == nil || len(r.MultipartForm.File[input]) == 0 {
		return "", nil, nil
	}
	folder = filepath.Join(d.config.UploadDir, rand.Text())
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", nil, err
	}
	for _, upload := range r.MultipartForm.File[input] {
		name := filepath.Base(upload.Filename)
		path := filepath.Join(folder, name)
		if !filepath.IsLocal(name) || saveUpload(upload, path) != nil {
			return folder, nil, runs.Invalid(input, "the file %q cannot be kept; give each file a plain name of its own", upload.Filename)
		}
		paths = append(paths, path)
	}
	return folder, paths, nil
}

func saveUpload(upload *multipart.FileHeader, path string) error {
	source, err := upload.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}

// SweepUploads removes the attached files that no stored run names any more.
func (d *Dashboard) SweepUploads(ctx context.Context) error {
	d.uploading.Lock()
	defer d.uploading.Unlock()
	folders, err := os.ReadDir(d.config.UploadDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	unused := map[string]bool{}
	for _, folder := range folders {
		unused[filepath.Join(d.config.UploadDir, folder.Name())] = true
	}
	for filter := (store.RunFilter{Limit: 500}); len(unused) > 0; {
		page, err := d.config.Store.Runs(ctx, filter)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		for _, run := range page {
			spec, err := runs.SpecOf(run)
			if err != nil {
				return err
			}
			for _, path := range spec.Files {
				delete(unused, filepath.Dir(path))
			}
			filter.Before = run.ID
		}
	}
	for folder := range unused {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}

// readUpload returns the file of one input, or no name if none was chosen.
func readUpload(r *http.Request, input string, most int64) (name string, data []byte, err error) {
	if r.MultipartForm == nil || len(r.MultipartForm.File[input]) == 0 {
		return "", nil, nil
	}
	upload := r.MultipartForm.File[input][0]
	switch {
	case upload.Size == 0:
		return "", nil, runs.Invalid(input, "the file is empty")
	case upload.Size > most:
		return "", nil, runs.Invalid(input, "the file is too large: it may have %d KiB", most>>10)
	}
	file, err := upload.Open()
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	data, err = io.ReadAll(file)
	return upload.Filename, data, err
}
