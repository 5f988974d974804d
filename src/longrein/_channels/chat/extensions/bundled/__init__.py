"""The plugins that come with longrein. They use nothing that another plugin could not."""
