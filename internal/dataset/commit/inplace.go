package commit

import "context"

// InPlace reports whether the folder holds this save's own result, with every part that its _SUCCESS lists.
// Call it after Preflight, which finishes an interrupted commit.
func (s Save) InPlace(ctx context.Context) (bool, error) {
	d, err := openDestination(s.Step.Path)
	if err != nil {
		return false, err
	}
	current, err := d.readSuccess(ctx)
	if err != nil || !s.isOwnResult(current.result) {
		return false, err
	}
	parts, err := d.listParts(ctx, current.result.Files)
	return len(oldFiles{parts: parts}.present(current.result.Files)) == len(current.result.Files), err
}
