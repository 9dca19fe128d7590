package ui

import (
	"net/http"
	"net/url"
	"strings"
)

// Need is the right that a route asks of its caller.
type Need string

// The rights. All but NeedToken concern one DAGJob, and include NeedView.
const (
	// NeedToken is any valid token. Such a route shows only what the token may see.
	NeedToken Need = "token"
	// NeedView is to get the DAGJob.
	NeedView Need = "view"
	// NeedLogs is to get pods/log in its namespace.
	NeedLogs Need = "logs"
	// NeedKill is to patch the DAGJob.
	NeedKill Need = "kill"
	// NeedList is to list the DAGJobs of a namespace. No route needs it, but lists are filtered by it.
	NeedList Need = "list"
)

// Route is one method and path that the handler serves.
type Route struct {
	Method, Pattern string
	Need            Need
	serve           func(*request) error
}

// Namespaced reports whether the route is about one DAGJob.
func (r Route) Namespaced() bool { return r.Need != NeedToken }

// Example is a path of the route for the DAGJob with this UID.
func (r Route) Example(uid string) string {
	return strings.NewReplacer(
		"{$}", "", "{uid}", url.PathEscape(uid), "{job}", "0", "{stage}", "0", "{attempt}", "0", "{task}", "0", "{file}", "app.css",
	).Replace(r.Pattern)
}

// PagePath is the path of a DAGJob's first page.
func PagePath(uid string) string { return "/runs/" + url.PathEscape(uid) + "/jobs" }

// Routes lists every route but GET /healthz, which needs no token.
func Routes() []Route {
	const (
		get, post = http.MethodGet, http.MethodPost
		run       = "/runs/{uid}"
		app       = "/api/v1/applications/{uid}"
		attempt   = app + "/stages/{stage}/{attempt}"
	)
	return []Route{
		{get, "/{$}", NeedToken, homePage},
		{get, "/runs", NeedToken, listPage},
		{get, "/static/{file}", NeedToken, staticFile},
		{post, signInPath, NeedToken, signIn},
		{post, "/signout", NeedToken, signOut},
		{get, run + "/jobs", NeedView, jobsPage},
		{get, run + "/jobs/{job}", NeedView, jobPage},
		{get, run + "/stages", NeedView, stagesPage},
		{get, run + "/stages/{stage}", NeedView, stagePage},
		{get, run + "/tasks/{task}", NeedLogs, taskPage},
		{get, run + "/storage", NeedView, storagePage},
		{get, run + "/environment", NeedView, environmentPage},
		{get, run + "/executors", NeedView, executorsPage},

		{get, "/api/v1/version", NeedToken, getVersion},
		{get, "/api/v1/applications", NeedToken, getApplications},
		{get, app, NeedView, getApplication},
		{get, app + "/jobs", NeedView, getJobs},
		{get, app + "/jobs/{job}", NeedView, getJob},
		{post, app + "/jobs/{job}/kill", NeedKill, killJob},
		{get, app + "/stages", NeedView, getStages},
		{get, app + "/stages/{stage}", NeedView, getStage},
		{post, app + "/stages/{stage}/kill", NeedKill, killStage},
		{get, attempt, NeedView, getAttempt},
		{get, attempt + "/taskList", NeedView, getTaskList},
		{get, attempt + "/taskSummary", NeedView, getTaskSummary},
		{get, app + "/executors", NeedView, getActiveExecutors},
		{get, app + "/allexecutors", NeedView, getAllExecutors},
		{get, app + "/storage/rdd", NeedView, getDatasets},
		{get, app + "/storage/rdd/{stage}", NeedView, getDataset},
		{get, app + "/environment", NeedView, getEnvironment},
		{get, app + "/diagnosis", NeedView, getDiagnosis},
		{get, app + "/events", NeedView, getEvents},
		{get, app + "/logs", NeedLogs, getSparkLog},
		{get, app + "/tasklogs", NeedLogs, getTaskLogs},
		{get, app + "/tasklogs/{task}", NeedLogs, getTaskLog},
	}
}
