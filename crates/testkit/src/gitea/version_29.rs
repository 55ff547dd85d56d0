//! Rewrites the real Gitea's responses to emulate Gitea 29, which cannot be installed.

use serde_json::{Value, json};

use super::get_items;
use super::server::{ADMIN, RawResponse, SERVER};
use crate::http::Request;

pub(super) fn rewrite_response(request: &Request, response: RawResponse) -> RawResponse {
    if request.method != "GET" || response.status != 200 {
        return response;
    }
    let path = request.path.split('?').next().unwrap().trim_start_matches("/api/v1/");
    let parse_body =
        |response: &RawResponse| serde_json::from_slice::<Value>(&response.body).unwrap();
    let body = match path.split('/').collect::<Vec<_>>()[..] {
        ["version"] => json!({"version": "29.0.0"}),
        // Read-only collaborators can be assigned.
        ["repos", owner, name, "assignees"] => {
            let path = format!("repos/{owner}/{name}/collaborators");
            let collaborators = SERVER.call_api(ADMIN, "GET", &path, &Value::Null);
            json!([get_items(&parse_body(&response)), get_items(&collaborators)].concat())
        }
        // Private teams are listed only for the repository's administrators.
        ["repos", owner, name, "teams"] => {
            let (path, headers) =
                (format!("/api/v1/repos/{owner}/{name}"), request.headers.clone());
            let repository =
                SERVER.send_request(&Request { headers, ..Request::new("GET", &path) });
            let is_admin = parse_body(&repository)["permissions"]["admin"] == true;
            let mut teams = get_items(&parse_body(&response)).to_vec();
            teams.retain(|team| is_admin || !team["name"].as_str().unwrap().starts_with("private"));
            json!(teams)
        }
        _ => return response,
    };
    RawResponse { body: body.to_string().into_bytes(), ..response }
}
