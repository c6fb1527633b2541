"""What the hosts' marks and files tell of the components, once the store is lost."""
