package pages

import "dagjob.dev/dagjob/internal/ui/web"

func SignIn(r *web.Request) error {
	r.SetCookie(r.Token(), 0)
	web.Redirect(r.Writer, r.PostFormValue("next"))
	return nil
}

func SignOut(r *web.Request) error {
	r.SetCookie("", -1)
	web.Redirect(r.Writer, "")
	return nil
}
