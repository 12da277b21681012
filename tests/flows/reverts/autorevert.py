"""What PyTorch's bots write."""

AUTOREVERT = "pytorch-auto-revert[bot]"


def revert_comment(job, key="test_scale.py::test_double"):
    repo, sha = job.run.repo, job.run.head_sha
    hud = f"https://hud.pytorch.org/hud/{repo.full_name}/{sha}/1?per_page=50"
    return (
        "@pytorchbot revert -m \"Reverted automatically by pytorch's autorevert, to avoid this "
        'behaviour add the tag autorevert: disable" -c autorevert\n\n'
        "This PR is attributed to have caused regression in:\n"
        f"- trunk: [{key}]({job.html_url}) ([hud]({hud}))\n\n"
        "Please investigate and fix the issues."
    )


def merge_ignoring(*jobs):
    links = ", ".join(f"[{job.run.workflow.name} / {job.name}]({job.html_url})" for job in jobs)
    return (
        "### Merge started\n"
        f"Your change will be merged while ignoring the following {len(jobs)} checks: {links}"
    )


def revert_message(pull, sha):
    return (
        f'Revert "{pull.title} (#{pull.number})"\n\nThis reverts commit {sha}.\n\n'
        f"Reverted {pull.html_url} on behalf of https://github.com/pytorch-auto-revert due to "
        f"Reverted automatically ([comment]({pull.html_url}#issuecomment-1))"
    )
