"""The parts of `renderer.Renderer`. All but `context` need OpenGL to be imported."""
