// Command image packs the operator's image without a container engine.
//
//	image -binaries FOLDER -o FILE [-version V] NAME:TAG...   an archive for docker load, ctr or kind
//	image -index -binaries FOLDER -o FILE NAME:TAG            an OCI archive of several architectures
//	image -rootfs -binaries FOLDER -o FILE                    the image's files alone, for the Dockerfile
//
// FOLDER holds ARCH/manager and ARCH/executor for each architecture.
package main

import (
	"archive/tar"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

type options struct {
	binaries, output, version string
	index, rootfs             bool
	tags                      []string
}

func main() {
	var o options
	flag.StringVar(&o.binaries, "binaries", "", "folder with ARCH/manager and ARCH/executor")
	flag.StringVar(&o.output, "o", "image.tar", "file to write")
	flag.StringVar(&o.version, "version", "", "version for the image's label")
	flag.BoolVar(&o.index, "index", false, "write an OCI archive of every architecture")
	flag.BoolVar(&o.rootfs, "rootfs", false, "write only the image's files")
	flag.Parse()
	o.tags = flag.Args()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	folders, err := filepath.Glob(filepath.Join(o.binaries, "*"))
	switch {
	case err != nil:
		return err
	case len(folders) == 0 || len(folders) > 1 && !o.index:
		return fmt.Errorf("%s holds %d architectures", o.binaries, len(folders))
	case o.rootfs:
		files, err := rootfs(folders[0])
		if err != nil {
			return err
		}
		return os.WriteFile(o.output, files, 0o644)
	case len(o.tags) == 0:
		return errors.New("name the image, as NAME:TAG")
	case o.index:
		return writeIndex(o, folders)
	}
	return writeImage(o, folders[0])
}

func writeImage(o options, folder string) error {
	image, err := build(folder, o.version)
	if err != nil {
		return err
	}
	tagged := map[name.Tag]v1.Image{}
	for _, text := range o.tags {
		tag, err := name.NewTag(text)
		if err != nil {
			return err
		}
		tagged[tag] = image
	}
	return tarball.MultiWriteToFile(o.output, tagged)
}

func writeIndex(o options, folders []string) error {
	tag, err := name.NewTag(o.tags[0])
	if err != nil {
		return err
	}
	var index v1.ImageIndex = empty.Index
	for _, folder := range folders {
		image, err := build(folder, o.version)
		if err != nil {
			return err
		}
		platform := &v1.Platform{OS: "linux", Architecture: filepath.Base(folder)}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	work, err := os.MkdirTemp("", "image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	path, err := layout.Write(work, empty.Index)
	if err != nil {
		return err
	}
	names := map[string]string{"org.opencontainers.image.ref.name": tag.TagStr(), "io.containerd.image.name": o.tags[0]}
	if err := path.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return err
	}
	file, err := os.Create(o.output)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(work)), archive.Close(), file.Close())
}
