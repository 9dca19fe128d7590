package pages

import "dagjob.dev/dagjob/internal/ui/web"

// SignIn stores the token of the sign-in form in a cookie.
func SignIn(r *web.Request) error {
	r.SetCookie(r.Token(), 0)
	web.Redirect(r.Writer, r.PostFormValue("next"))
	return nil
}

// SignOut deletes the cookie that holds the token.
func SignOut(r *web.Request) error {
	r.SetCookie("", -1)
	web.Redirect(r.Writer, "")
	return nil
}
