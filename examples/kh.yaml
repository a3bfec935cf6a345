# The handbook of a made-up firm. Every key is described in docs/configuration.md.
datasets:
  default:
    sources:
      handbook:
        folder: handbook
        workspaces: [staff]  # handbook/.kh-workspace-map.json adds more, by sub-folder
