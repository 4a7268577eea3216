from django.urls import include, path

from loomweb.trust.views import allowances, history, mcp_secrets, projects, remotes, review, rules

of_a_project = [
    path("settings", projects.configure, name="configure-project"),
    path("skill-dirs", projects.add_skill_dirs, name="add-skill-dirs"),
    path("members", projects.set_member, name="set-member"),
    path("members/remove", projects.remove_member, name="remove-member"),
    path("remote", remotes.set_remote, name="set-remote"),
    path("update", remotes.update, name="update-project"),
    path("move", projects.move_project, name="move-project"),
    path("remove", projects.remove_project, name="remove-project"),
    path("review", review.review_page, name="review"),
    path("review/<slug:digest>", review.item_text, name="item-text"),
    path("review/<slug:digest>/raw", review.item_file, name="item-file"),
    path("decide", review.decide, name="decide"),
    path("withdraw", review.withdraw, name="withdraw"),
    path("request", review.request_review, name="request-review"),
    path("commands", allowances.commands_page, name="commands"),
    path("commands/hosts", allowances.add_hosts, name="add-hosts"),
    path("commands/rules", allowances.add_rule, name="add-command-rule"),
    path("commands/remove", allowances.remove_entry, name="remove-allowance"),
    path("commands/auto", allowances.set_auto, name="set-auto"),
    path("mcp-secrets", mcp_secrets.secrets_page, name="mcp-secrets"),
    path("mcp-secrets/give", mcp_secrets.give, name="give-secret"),
    path("mcp-secrets/take-back", mcp_secrets.take_back, name="take-back-secret"),
    path("history", history.history_page, name="history"),
    path("compare", history.compare_page, name="compare"),
]

urlpatterns = [
    path("projects", projects.project_list, name="projects"),
    path("projects/example", projects.add_example, name="add-example"),
    path("projects/clones", remotes.start_clone, name="start-clone"),
    path("projects/clones/<slug:key>", remotes.clone_page, name="clone"),
    path("projects/clones/<slug:key>/progress", remotes.clone_progress, name="clone-progress"),
    path("projects/clones/<slug:key>/dismiss", remotes.dismiss_clone, name="dismiss-clone"),
    path("projects/<int:project_id>", projects.project_page, name="project"),
    path("projects/<int:project_id>/", include(of_a_project)),
    path("inbox", projects.inbox, name="inbox"),
    path("rules", rules.rules_page, name="rules"),
    path("rules/<int:rule_id>/remove", rules.remove_rule, name="remove-rule"),
]
