"""What all stored files share: how they are written whole, versioned and checked."""
