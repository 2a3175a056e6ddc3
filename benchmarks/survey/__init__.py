"""Every public function, through every interface, on varied inputs."""
